/* The recorder's life. */
#pragma once

#include "record/inbox.h"
#include "record/job.h"
#include "record/recorder.h"

/* Record until no root is left or the store fails, and remove the channel. */
void record_until_done(const struct recorder_setup *setup, struct inbox *inbox,
                       struct outset *outset);
