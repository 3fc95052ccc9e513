# shellcheck shell=bash
# What the release scripts share. They source it at the top of the checkout.

fail() {
  echo "deploy/release/${0##*/}: $*" >&2
  exit 1
}

usage() {
  echo "Usage: deploy/release/${0##*/} $*" >&2
  exit 2
}

# Prints REGISTRY/OWNER in lower case, since an image's name can have no capitals and an account's can.
destination_of() {
  [[ ${1,,} =~ ^[a-z0-9][a-z0-9.-]*(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)+$ ]] || fail "\"$1\" is not REGISTRY/OWNER"
  echo "${1,,}"
}

find_helm() {
  PYTHONPATH=deploy python3 -B -c 'import controlplane; print(controlplane.find_helm())'
}
