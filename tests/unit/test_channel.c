#include "unit.h"

#include "base/clock.h"
#include "base/text.h"
#include "protocol/calls.h"
#include "protocol/describe.h"
#include "record/inbox.h"

static struct inbox create(void)
{
    struct inbox inbox;
    assert_int_equal(inbox_create_private(&inbox), 0);
    return inbox;
}

static bool send(struct inbox *inbox, int pid)
{
    static const char name[1000] = "name";
    struct letter letter = {.head.pid = pid};
    letter_attach(&letter, PART_NAME, name, 5 + (unsigned)pid % 900);
    return channel_send(inbox->channel, &letter);
}

TEST(messages_arrive_whole_and_in_order_round_the_ring)
{
    struct inbox inbox = create();
    struct letter letter = {0};
    for (int pid = 0; pid < 20000; pid++) {
        assert_true(send(&inbox, pid) && inbox_next(&inbox, &letter));
        assert_true(letter.head.pid == pid && same(letter.part[PART_NAME], "name") &&
                    same(letter.part[PART_MASK], ""));
    }
    assert_false(inbox_next(&inbox, &letter));
}

TEST(a_full_ring_drops_and_counts)
{
    struct inbox inbox = create();
    struct letter letter;
    int sent = 0;
    while (send(&inbox, sent))
        sent++;
    while (inbox_next(&inbox, &letter))
        sent--;
    assert_true(sent == 0 && inbox.channel->dropped == 1 && send(&inbox, 1));
}

TEST(a_writer_that_died_costs_only_its_own_message)
{
    struct inbox inbox = create();
    struct letter letter;
    inbox.channel->head += 5 * (uint64_t)CHANNEL_CELL;
    send(&inbox, 2);
    assert_false(inbox_next(&inbox, &letter));
    inbox.stuck_since_ns -= 2 * SECOND;
    assert_true(inbox_next(&inbox, &letter) && letter.head.pid == 2);
}

TEST(a_message_that_lies_about_its_size_is_skipped)
{
    struct inbox inbox = create();
    struct letter letter;
    send(&inbox, 1);
    ((struct message *)(void *)(inbox.channel->ring + sizeof(uint64_t)))->size[PART_NAME] =
        UINT32_MAX;
    send(&inbox, 2);
    assert_false(inbox_next(&inbox, &letter));
    inbox.stuck_since_ns -= 2 * SECOND;
    assert_true(inbox_next(&inbox, &letter) && letter.head.pid == 2);
}

TEST(secrets_are_not_on_the_allow_list)
{
    assert_true(variable_allowed("OMP_PLACES=cores") && variable_allowed("RANK=1"));
    assert_false(variable_allowed("OMPI_MCA_orte_precondition_transports=k") ||
                 variable_allowed("SLURM_JWT=k") || variable_allowed("RANKING=1"));
}

TEST(every_duration_lies_in_its_bucket)
{
    for (uint64_t ticks = 0; ticks < UINT64_C(1) << 44; ticks += 1 + ticks / 50) {
        unsigned bucket = bucket_of(ticks);
        assert_in_range(ticks, bucket_floor(bucket), bucket_floor(bucket + 1) - 1);
        assert_true(bucket_floor(bucket + 1) - bucket_floor(bucket) <= 1 + ticks / 16);
    }
    assert_int_equal(bucket_of(UINT64_MAX), BUCKETS - 1);
}

TEST(persistent_requests_are_not_displaced)
{
    static struct request requests[REQUEST_SLOTS];
    for (uint64_t handle = 1; handle <= 5000; handle++)
        requests[request_slot(requests, handle * 640)] =
            (struct request){.handle = handle * 640, .persistent = handle <= 300 ? requests : NULL};
    for (uint64_t handle = 1; handle <= 300; handle++)
        assert_int_equal(requests[request_slot(requests, handle * 640)].handle, handle * 640);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(messages_arrive_whole_and_in_order_round_the_ring),
        CASE(a_full_ring_drops_and_counts),
        CASE(a_writer_that_died_costs_only_its_own_message),
        CASE(a_message_that_lies_about_its_size_is_skipped),
        CASE(secrets_are_not_on_the_allow_list),
        CASE(every_duration_lies_in_its_bucket),
        CASE(persistent_requests_are_not_displaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
