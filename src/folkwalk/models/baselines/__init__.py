"""The methods that the papers compare their walks with, one to a file."""
