"""What a crawl must know of earlier passes and of other crawls, so that its versions and events are true."""
