load_from:
  - python_module:
      module_name: ijf_crawl.definitions
      location_name: ijf_crawl
