"""What is counted of each model's answers, and the reference that the counts are held against."""
