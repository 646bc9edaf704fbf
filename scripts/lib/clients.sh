# shellcheck shell=bash
# The client packages. Each language has install_NAME, lint_NAME and `generate_NAME ROOT`.

# shellcheck disable=SC2034 # The scripts that source this use it.
client_languages=(python)

# shellcheck source=scripts/lib/python.sh
source scripts/lib/python.sh
