#include "cli/auditing.h"

#include "base/bios_keys.h"
#include "sources/settings/gather.h"

struct audit_request audit_request_create(void)
{
    struct pool *pool = pool_create();
    return (struct audit_request){
        .pool = pool, .exports = pool_words(pool), .ids = pool_words(pool)};
}

void audit_take_option(struct audit_request *request, int option)
{
    if (option == OPTION_PROFILE)
        request->profile_name = optarg;
    else if (option == OPTION_SYSROOT)
        request->sysroot = optarg;
    else if (option == OPTION_BIOS)
        words_add(request->exports, optarg);
    else if (option == OPTION_CPUS)
        request->cpus = optarg;
}

int audit_take_checks(struct audit_request *request, const struct command *command, char **words)
{
    if (request->profile_name &&
        (request->profile = profile_named(request->profile_name)) == PROFILES)
        return usage_error(command, "--profile takes latency or throughput, not '%s'",
                           request->profile_name);
    if (request->cpus && !cpus_count(cpus_parse(request->pool, request->cpus)))
        return usage_error(command, "--cpus takes a list such as 0-3,8, not '%s'", request->cpus);
    words_add_all(request->ids, words);
    words_each (id, request->ids)
        if (!check_named(*id))
            return usage_error(command, "there is no check '%s'; 'jobvet explain' lists them", *id);
    return 0;
}

struct settings *auditing_read(const struct audit_request *request)
{
    struct pool *pool = request->pool;
    struct error error;
    struct gatherer *gatherer = gatherer_create(pool, request->sysroot, &error);
    struct settings *settings = gatherer ? gatherer_advance(gatherer, INT64_MAX) : NULL;
    if (!settings || settings_add_exports(settings, request->exports, &error) < 0) {
        complain("%s", error.text);
        return NULL;
    }
    const char *mismatch = request->exports->count ? bios_mismatch(settings, pool) : NULL;
    if (mismatch)
        complain("%s", mismatch);
    gatherer_recount(gatherer);
    hwloc_const_bitmap_t online =
        cpus_parse(pool, settings_value(settings, CPU_ROOT "/online", -1));
    hwloc_const_bitmap_t lacking = cpus_without(pool, cpus_parse(pool, request->cpus), online);
    if (!cpus_count(lacking))
        return settings;
    complain("--cpus names %s, but the CPUs that are online are '%s'",
             cpus_phrase(pool, "CPU", lacking), cpus_list(pool, online));
    return NULL;
}

struct outcomes auditing_judge(const struct audit_request *request, const struct settings *settings)
{
    struct pool *pool = request->pool;
    return audit_some(pool, settings, request->profile, cpus_parse(pool, request->cpus),
                      request->ids->count ? words_quote_in(pool, request->ids) : "*");
}
