#!/usr/bin/env bash
# Checks format, style and types. Arguments narrow clang-tidy to the files whose paths match one of them.
source "$(dirname "$0")/common.sh"

need_clang git clang-format clang-tidy shellcheck
need_python lint

files() { git ls-files -z --cached --others --exclude-standard "$@"; }

status=0
files '*.h' '*.cpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror || status=1
files '*.sh' .ci/run | xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR --source-path=scripts || status=1
ruff check --quiet || status=1
ruff format --quiet --diff || status=1
mypy || status=1

# Nothing is built here, so there are no precompiled headers to read.
configure_with_python clang -B build/lint -DDUNNOCK_BUILD_FUZZERS=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON
folders='(benchmark|build/lint/(src|src/layer/vulkan|tests)/CMakeFiles|examples|include|python|src|tests|tools)'
if ! run-clang-tidy -quiet -p build/lint -header-filter "^$PWD/$folders/" "${@:-^$PWD/$folders/}" &>build/lint/tidy.log; then
    grep -Ev 'clang-tidy.* -p=|warnings? generated' build/lint/tidy.log
    status=1
fi
exit "$status"
