"""What long work needs from the process: threads and a progress bar."""
