#!/bin/sh
# @MARK@
# Builds the libFuzzer target with clang. It follows the variables of OSS-Fuzz and ClusterFuzzLite, where they are set.
set -eu
name=@NAME@
out=$(cd "${OUT:-$(dirname "$0")}" && pwd)
cd "$(dirname "$0")"
checks=address,array-bounds,signed-integer-overflow,shift,integer-divide-by-zero,null
: "${CC:=clang}" "${CXX:=clang++}" "${LIB_FUZZING_ENGINE:=-fsanitize=fuzzer}"
: "${CFLAGS:=-g -O1 -fsanitize=fuzzer-no-link,$checks -fno-sanitize-recover=all}"
: "${CXXFLAGS:=$CFLAGS}"
flags="@FLAGS@"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/code"

cc() { $CC $CFLAGS $flags -c -Wno-everything -fno-omit-frame-pointer -fno-common -U_FORTIFY_SOURCE "$@"; }
compile() { cc -o "$work/code/$1.o" "$@"; }
@SOURCES@

# Only the checked code's calls go to the runtime, and not those of libFuzzer.
$CC $flags -r -nostdlib -o "$work/code.o" "$work"/code/*.o -Wl,--allow-multiple-definition,@WRAPS@
cc -fno-sanitize=all -std=gnu11 -o "$work/runtime.o" runtime.c
cc -fno-sanitize=all -DEND=first -o "$work/first.o" marker.c
cc -fno-sanitize=all -DEND=last -o "$work/last.o" marker.c
$CXX $CXXFLAGS $flags -o "$out/$name" "$work/first.o" "$work/code.o" "$work/last.o" "$work/runtime.o" \
  $LIB_FUZZING_ENGINE -lm -ldl

if [ -n "${OUT:-}" ]; then
  printf '[libfuzzer]\nclose_fd_mask = 3\n' >"$out/$name.options"
  if [ -n "$(ls corpus 2>/dev/null)" ]; then zip -qjr "$out/${name}_seed_corpus.zip" corpus; fi
fi
