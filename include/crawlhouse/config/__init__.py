"""What the user gives: crawl definitions, the deployment's settings and seed tables."""
