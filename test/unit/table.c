/* Handles and the map. */
#include "weft/table.h"
#include "allocation.h"
#include "unit.h"

enum {
    COUNT = 1000
};

static char objects[COUNT];

START_TEST(a_handle_finds_its_object_until_it_is_removed)
{
    struct weft_handles handles = {0};
    uint64_t issued[COUNT];
    for (size_t index = 0; index < COUNT; index++) {
        issued[index] = weft_handles_add(&handles, &objects[index]);
    }
    for (size_t index = 0; index < COUNT; index += 2) {
        weft_handles_remove(&handles, issued[index]);
    }
    for (size_t index = 0; index < COUNT; index++) {
        ck_assert_ptr_eq(weft_handles_find(&handles, issued[index]),
                         index % 2 == 0 ? NULL : &objects[index]);
    }
    size_t walked = 0;
    for (uint32_t index = 0; index < handles.capacity; index++) {
        walked += weft_handles_at(&handles, index) != NULL;
    }
    ck_assert_uint_eq(walked, COUNT / 2);
    weft_handles_destroy(&handles);
    ck_assert_uint_eq(allocations.live_bytes, 0);
}
END_TEST

START_TEST(a_stale_or_invented_handle_finds_nothing)
{
    struct weft_handles handles = {0};
    ck_assert_ptr_null(weft_handles_find(&handles, 1));
    uint64_t stale = weft_handles_add(&handles, &objects[0]);
    weft_handles_remove(&handles, stale);
    uint64_t fresh = weft_handles_add(&handles, &objects[1]);
    const uint64_t wrong[] = {stale, 0, UINT64_MAX, fresh + 1, handles.capacity + 1, fresh << 32};
    for (size_t index = 0; index < WEFT_COUNT_OF(wrong); index++) {
        ck_assert_ptr_null(weft_handles_find(&handles, wrong[index]));
    }
    ck_assert_ptr_eq(weft_handles_find(&handles, fresh), &objects[1]);
    weft_handles_destroy(&handles);
}
END_TEST

START_TEST(removed_handles_make_room_for_new_ones)
{
    struct weft_handles handles = {0};
    for (size_t index = 0; index < COUNT; index++) {
        weft_handles_remove(&handles, weft_handles_add(&handles, &objects[index]));
    }
    ck_assert_uint_eq(allocations.attempts, 1);
    weft_handles_destroy(&handles);
}
END_TEST

START_TEST(the_map_finds_every_key_at_any_stride)
{
    for (unsigned shift = 0; shift <= 52; shift += 4) {
        struct weft_map map = {0};
        ck_assert_ptr_null(weft_map_find(&map, 0));
        for (uint64_t index = 0; index < COUNT; index++) {
            UNIT_REQUIRE(weft_map_add(&map, index << shift, &objects[index]), "no room");
        }
        for (uint64_t index = 0; index < 2 * (uint64_t)COUNT; index++) {
            UNIT_REQUIRE(weft_map_find(&map, index << shift) ==
                             (index < COUNT ? &objects[index] : NULL),
                         "wrong value at shift %u", shift);
        }
        weft_map_destroy(&map);
    }
    ck_assert_uint_eq(allocations.live_bytes, 0);
}
END_TEST

START_TEST(lack_of_memory_loses_no_entry)
{
    struct weft_handles handles = {0};
    struct weft_map map = {0};
    uint64_t first = weft_handles_add(&handles, &objects[0]);
    ck_assert(weft_map_add(&map, 0, &objects[0]));
    allocation_refuse(true);
    size_t handle_count = 1;
    while (weft_handles_add(&handles, &objects[handle_count]) != 0) {
        handle_count++;
    }
    uint64_t key = 1;
    while (weft_map_add(&map, key, &objects[key])) {
        key++;
    }
    allocation_refuse(false);
    ck_assert_uint_eq(handle_count, handles.capacity);
    ck_assert_ptr_eq(weft_handles_find(&handles, first), &objects[0]);
    ck_assert_ptr_eq(weft_map_find(&map, key - 1), &objects[key - 1]);
    ck_assert_ptr_null(weft_map_find(&map, key));
    ck_assert(weft_map_add(&map, key, &objects[key]));
    weft_handles_destroy(&handles);
    weft_map_destroy(&map);
}
END_TEST

UNIT_SUITE("table", a_handle_finds_its_object_until_it_is_removed,
           a_stale_or_invented_handle_finds_nothing, removed_handles_make_room_for_new_ones,
           the_map_finds_every_key_at_any_stride, lack_of_memory_loses_no_entry)
