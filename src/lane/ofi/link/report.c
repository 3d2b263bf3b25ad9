/* Messages about peers and paths. */
#include "lane/ofi/link/report.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct path_name {
    char text[2 * (WEFT_INTERFACE_NAME_SIZE + WEFT_OFI_IP_TEXT_SIZE) + 64];
};

static struct path_name name_path(const struct weft_ofi_path *path)
{
    const struct weft_ofi_rail_address *here = path->rail->address;
    const struct weft_ofi_rail_address *there = &path->link->remotes[path->remote];
    char local[WEFT_OFI_IP_TEXT_SIZE];
    char remote[WEFT_OFI_IP_TEXT_SIZE];
    struct path_name name;
    if (here->ip.version == 0) {
        snprintf(name.text, sizeof(name.text), "%s (provider %s)", here->interface, here->provider);
    } else {
        snprintf(name.text, sizeof(name.text), "%s (%s to %s, provider %s)", here->interface,
                 weft_ofi_ip_format(&here->ip, local), weft_ofi_ip_format(&there->ip, remote),
                 here->provider);
    }
    return name;
}

static const char *cause_of_silence(const struct weft_ofi_path *path)
{
    return path->retry.error != 0 ? weft_libfabric.strerror(path->retry.error) : "no answer";
}

WEFT_OUT_OF_LINE void weft_ofi_fail_for_record(struct weft_ofi_link *link)
{
    weft_ofi_fail(&link->local->failure,
                  "%s sent a malformed frame. Check that every host has the same build of Weft.",
                  link->label);
}

WEFT_OUT_OF_LINE void weft_ofi_fail_for_loss(struct weft_ofi_path *path, const char *evidence)
{
    struct weft_ofi_link *link = path->link;
    if (weft_ofi_link_is_ending(link) || link->shutdown.peer_has_left) {
        weft_ofi_link_note_peer_left(link);
        return;
    }
    weft_ofi_fail(&link->local->failure,
                  "the connection to %s over %s broke, and data may be lost: %s. Check whether "
                  "that process ended, and the link and firewalls between the hosts; "
                  "mtl_weft_interface_exclude avoids an interface.",
                  link->label, name_path(path).text, evidence);
}

static bool is_mapped(const char *buffer, size_t length)
{
    size_t skew = (uintptr_t)buffer % (uintptr_t)sysconf(_SC_PAGESIZE);
    return length == 0 || msync((void *)(buffer - skew), skew + length, MS_ASYNC) == 0;
}

/* Some providers report a failed read of a socket only as a cancelled receive. */
WEFT_OUT_OF_LINE void weft_ofi_fail_for_transfer(struct weft_ofi_path *path, const void *buffer,
                                                 size_t length, int error)
{
    if (error != EFAULT && is_mapped(buffer, length)) {
        weft_ofi_fail_for_loss(path, weft_libfabric.strerror(error));
        return;
    }
    weft_ofi_fail(
        &path->link->local->failure,
        "the program's buffer for a message to or from %s is not mapped, or forbids the "
        "access, within %zu bytes of %p. Check the call's address, count and datatype, and "
        "that the buffer is not freed before the call completes.",
        path->link->label, length, buffer);
}

WEFT_OUT_OF_LINE void weft_ofi_fail_for_call(struct weft_ofi_path *path, const char *call,
                                             int error)
{
    weft_ofi_fail(&path->link->local->failure,
                  "cannot exchange data with %s over %s: %s: %s. Check the limits on open files, "
                  "memory and locked memory (ulimit -n, -v, -l).",
                  path->link->label, name_path(path).text, call, weft_libfabric.strerror(error));
}

void weft_ofi_fail_for_silence(struct weft_ofi_path *path)
{
    struct weft_ofi_link *link = path->link;
    char paths[512] = "";
    for (int index = 0; index < link->paths.count; index++) {
        const struct weft_ofi_path *tried = link->paths.all[index];
        size_t length = strlen(paths);
        if (tried == path || !link->paths.has_answered) {
            snprintf(paths + length, sizeof(paths) - length, "%s%s: %s",
                     length != 0 ? ", nor over " : "", name_path(tried).text,
                     cause_of_silence(tried));
        }
    }
    weft_ofi_fail(&link->local->failure,
                  "%s %s within %llu s over %s. Check that the process is running and that no "
                  "firewall is in the way, choose another interface with "
                  "mtl_weft_interface_include, or raise mtl_weft_connect_timeout.",
                  link->paths.has_answered ? "can no longer reach" : "cannot reach", link->label,
                  (unsigned long long)link->local->setup.settings->connect_timeout, paths);
}

void weft_ofi_warn_left_out(struct weft_ofi_path *path)
{
    if (!path->rail->was_left_out) {
        path->rail->was_left_out = true;
        weft_log("warning: %s does not reach %s: %s. That rail is left out and the job goes on "
                 "over the others. Repair it, or name it in mtl_weft_interface_exclude.",
                 name_path(path).text, path->link->label, cause_of_silence(path));
    }
}

void weft_ofi_warn_unresponsive(struct weft_ofi_path *path)
{
    struct weft_ofi_link *link = path->link;
    if (!link->was_reported_unresponsive) {
        link->was_reported_unresponsive = true;
        weft_log(
            "warning: %s is there but has not answered over %s for over %llu s; still waiting. It "
            "may be stopped, or out of open files (ulimit -n), or the link may drop large "
            "packets (check the MTU).",
            link->label, name_path(path).text,
            (unsigned long long)link->local->setup.settings->connect_timeout);
    }
}
