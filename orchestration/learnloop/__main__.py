from learnloop.cli.main import main

raise SystemExit(main())
