from obgyn.cli.main import main

raise SystemExit(main())
