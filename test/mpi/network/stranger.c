/* A process outside the job that speaks libfabric and Weft's format, but lacks the secret.
 *
 *     stranger ADDRESS PORT FRAMES
 *
 * sends that many frames that would each deliver a message, then one that is too large for any
 * buffer, or with FRAMES 0 some chunks with guessed tags. */
#include <netinet/in.h>
#include <rdma/fi_tagged.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lane/ofi/discover/discover.h"
#include "lane/ofi/wire/frame.h"

enum {
    GUESSED_TAGS = 16
};

struct __attribute__((packed)) forgery {
    struct weft_ofi_frame frame;
    struct weft_ofi_prefix prefix;
    struct weft_header header;
    char payload[64];
};

static struct weft_ofi_rail rails[WEFT_MAX_RAILS];
static fi_addr_t target;

static void require(bool holds, const char *problem)
{
    if (!holds) {
        fprintf(stderr, "stranger: %s\n", problem);
        exit(EXIT_FAILURE);
    }
}

/* Untagged if `tag` is negative. Returns once the send has ended, well or not. */
static void deliver(const void *bytes, size_t length, int tag)
{
    struct fid_ep *endpoint = rails[0].endpoint;
    struct fi_context2 context;
    struct fi_cq_err_entry entry = {0};
    while ((tag < 0 ? fi_send(endpoint, bytes, length, NULL, target, &context)
                    : fi_tsend(endpoint, bytes, length, NULL, target, tag, &context)) != 0) {
        fi_cq_read(rails[0].queue, &entry, 1);
        usleep(1000);
    }
    while (fi_cq_read(rails[0].queue, &entry, 1) == -FI_EAGAIN) {
    }
}

static void open_rail(const char *host, uint16_t port)
{
    struct weft_settings settings;
    weft_settings_set_defaults(&settings);
    struct weft_lane_setup setup = {.settings = &settings};
    static struct weft_ofi_address address;
    struct weft_survey survey;
    struct weft_error error = {""};
    require(weft_ofi_discover(&setup, rails, &address, &survey, &error), error.text);
    free(survey.entries);

    struct weft_ofi_ip ip;
    union weft_ofi_socket_address name;
    require(weft_ofi_ip_parse(host, &ip) && ip.version == 4, "not an IPv4 address");
    weft_ofi_ip_to_socket(&ip, &name);
    name.version4.sin_port = htons(port);
    require(fi_av_insert(rails[0].addresses, &name, 1, &target, 0, NULL) == 1, "fi_av_insert");
}

int main(int argc, char **argv)
{
    require(argc == 4, "usage: stranger ADDRESS PORT FRAMES");
    alarm(20);
    open_rail(argv[1], (uint16_t)strtoul(argv[2], NULL, 10));
    uint32_t frames = (uint32_t)strtoul(argv[3], NULL, 10);
    static char large[256 * WEFT_KIB];
    for (uint32_t number = 0; number < frames; number++) {
        struct forgery forgery = {
            .frame = {.secret = number, .sequence = number},
            .prefix = {WEFT_OFI_PACKET, sizeof(forgery.header) + sizeof(forgery.payload)},
            .header = {.kind = WEFT_PACKET_EAGER, .context = number % 8}};
        deliver(&forgery, sizeof(forgery), -1);
    }
    if (frames != 0) {
        deliver(large, sizeof(large), -1);
    }
    for (int tag = 0; tag < GUESSED_TAGS && frames == 0; tag++) {
        deliver(large, 64, tag);
    }
    usleep(100000); /* closing with data unread could reset the connection */
    weft_ofi_rail_close(&rails[0]);
    return EXIT_SUCCESS;
}
