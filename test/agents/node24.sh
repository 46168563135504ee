# Puts Node 24, which DeepSeek Harness needs, first on PATH. `.ci/install-tools` installs it.
PATH=${TRAJECTORY_CI_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/trajectory-ci}/node24/bin:$PATH
if (($(node -p 'parseInt(process.versions.node)') < 24)); then
  echo "The real agents need Node 24. Run '.ci/run install', or put Node 24 on PATH." >&2
  exit 1
fi
