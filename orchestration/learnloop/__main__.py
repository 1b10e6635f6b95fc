from learnloop.cli import main

raise SystemExit(main())
