import sys

from tore_studio.cli.main import main

sys.exit(main())
