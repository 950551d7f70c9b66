"""`make proof`: the deployment on loopback, with S3 failing and a worker killed in the middle of a crawl."""
