"""Many runs of one scenario, for the commands that search: in this process, or spread over actors."""
