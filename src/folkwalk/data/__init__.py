"""Files and frames in, one checked Dataset out."""
