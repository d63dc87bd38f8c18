#!/bin/bash
# Gives an image sccache, which caches the calls of rustc: sccache.sh
set -euo pipefail
bash "$(dirname "$0")/portable.sh" /opt/nightwheel/sccache \
  'sccache ==0.11.0 [sha256=c9e1daf3b17ec11a9bc36e02bac32f714488b8c1dc42d0f59e5a3fc5aeebc9ca]' \
  'openssl ==3.6.5 [sha256=9c1533f1cf784f0e250919c0c9762d0b0e6bc727a79290ffb7cea1ceca1d038c]' \
  'libgcc ==16.2.0 [sha256=e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea]' \
  '_openmp_mutex ==4.5 [sha256=1dd3fffd892081df9726d7eb7e0dea6198962ba775bd88842135a4ddb4deb3c9]' \
  'libgomp ==16.2.0 [sha256=92a0bb350c7be6a4eedcb4e111c60aefd176018e6b1c009a6e025dbe9bbcd758]'
