"""The bundled link models, one to a file. They import nothing heavy until they run."""
