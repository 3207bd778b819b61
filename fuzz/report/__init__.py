"""What people read: findings, status, summaries and explanations."""
