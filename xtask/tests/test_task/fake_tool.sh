#!/bin/sh
# Stands in for the tool whose name it is linked to, and logs each call that would change something.
tool=${0##*/}
case $tool in
id) echo "$FAKE_USER" ;;
dpkg-query) printf '%s\n' "$FAKE_PACKAGES" ;;
*) echo "$tool $*" >>"$FAKE_LOG" ;;
esac
if [ "$tool" = cargo ]; then
    printf '%s' "$FAKE_SKIPS" >>"$CLFORGE_TEST_SKIP_LOG"
    echo "cargo ran in $PWD, workspace=$CLFORGE_TEST_WORKSPACE, manifest=$CARGO_MANIFEST_DIR."
fi
[ "$tool $1" != "$FAKE_FAILURE" ]
