from ijf_crawl.cli.main import main

main()
