/* The lane's card. */
#include "lane/ofi/card.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IS_TERMINATED(text) ((text)[sizeof(text) - 1] == '\0')

bool weft_ofi_card_decode(struct weft_ofi_card *card, const void *bytes, size_t length)
{
    if (length < offsetof(struct weft_ofi_card, rails) || length > sizeof(*card)) {
        return false;
    }
    memcpy(card, bytes, length);
    if (card->rail_count == 0 || card->rail_count > WEFT_MAX_RAILS ||
        length != weft_ofi_card_length(card) || !IS_TERMINATED(card->providers)) {
        return false;
    }
    for (uint32_t index = 0; index < card->rail_count; index++) {
        const struct weft_ofi_rail_card *rail = &card->rails[index];
        if (!IS_TERMINATED(rail->provider) || !IS_TERMINATED(rail->interface) ||
            !IS_TERMINATED(rail->endpoint) || !weft_ofi_ip_is_valid(&rail->ip)) {
            return false;
        }
    }
    return true;
}

/* FNV-1a. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text != '\0'; text++) {
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    }
    return hash;
}

/* The host's name stands in where /proc does not name the boot. */
uint64_t weft_ofi_stack_identity(void)
{
    char kernel[HOST_NAME_MAX + 1] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file == NULL || fgets(kernel, sizeof(kernel), file) == NULL) {
        gethostname(kernel, sizeof(kernel) - 1);
    }
    if (file != NULL) {
        fclose(file);
    }
    struct stat network = {0};
    stat("/proc/self/ns/net", &network);
    return hash_text(network.st_ino, kernel);
}
