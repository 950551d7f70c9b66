"""`make proof`: the deployment on loopback, with a worker killed in the middle of a crawl."""
