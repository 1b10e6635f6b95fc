load_from:
  - python_module:
      module_name: learnloop.definitions
      location_name: learnloop
