"""One question a file. Each returns numbers and knows nothing of drawing."""
