"""What long work needs from the process: threads, memory, files and a progress bar."""
