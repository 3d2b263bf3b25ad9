# shellcheck shell=bash
# The core cases over each libfabric provider that needs no special hardware.

# over_provider LAYOUT PROVIDER
over_provider() {
    run_cases "$1" "mtl_weft_provider_include=$2" mtl_weft_verbose=1 "${CORE_CASES[@]}" 2>&1 |
        tee output
    expect_text output "$2"
}

# libfabric 1.18 renamed `net` to `tcp`.
native_tcp=tcp
pkg-config --atleast-version 1.18 libfabric || native_tcp=net

check native_tcp --hosts 2 over_provider two_hosts "$native_tcp"
check tcp_rxm --hosts 2 over_provider two_hosts 'tcp;ofi_rxm'
check udp_rxd --hosts 2 over_provider two_hosts 'udp;ofi_rxd'
check sockets --hosts 2 over_provider two_hosts sockets
check shm over_provider ofi_loopback shm
