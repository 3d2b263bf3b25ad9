# shellcheck shell=bash
# `./run demo`, which is the first thing that a newcomer runs. It makes its own test hosts.

prints_wefts_figures() {
    "$SOURCE/test/bench/bench" --build "$BUILD" --demo | tee output
    expect_text output '^\| one host: [^|]*\| +[0-9.]+ \|' 2
    expect_text output 'it carried [1-9][0-9,]* messages'
}
check figures --no-hosts prints_wefts_figures
