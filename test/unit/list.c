/* The intrusive list. */
#include "weft/list.h"
#include "unit.h"

START_TEST(a_walk_keeps_order_while_entries_are_removed)
{
    struct weft_list head;
    struct weft_list entries[4];
    weft_list_init(&head);
    weft_list_append(&head, &entries[0]);
    weft_list_append(&head, &entries[1]);
    weft_list_append(&head, &entries[3]);
    weft_list_append(&entries[3], &entries[2]);
    size_t walked = 0;
    WEFT_LIST_FOR_EACH (entry, &head) {
        ck_assert_ptr_eq(entry, &entries[walked++]);
        weft_list_remove(entry);
        ck_assert(weft_list_is_empty(entry));
        weft_list_remove(entry);
    }
    ck_assert_uint_eq(walked, WEFT_COUNT_OF(entries));
    ck_assert(weft_list_is_empty(&head));
}
END_TEST

UNIT_SUITE("list", a_walk_keeps_order_while_entries_are_removed)
