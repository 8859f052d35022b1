"""What runs on a signalised intersection."""
