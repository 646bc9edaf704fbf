# shellcheck shell=bash
# The client packages. Each language has install_NAME, lint_NAME and `generate_NAME ROOT`.

# shellcheck disable=SC2034 # The scripts that source this use it.
client_languages=(python typescript go)

# shellcheck source=scripts/lib/python.sh
source scripts/lib/python.sh
# shellcheck source=scripts/lib/typescript.sh
source scripts/lib/typescript.sh
# shellcheck source=scripts/lib/go.sh
source scripts/lib/go.sh
