/* What a game may do wrong gives an error, and harms nothing. Its one argument is a closed port's URL. */

#undef NDEBUG
#include <assert.h>
#include <dirent.h>
#include <string.h>

#include <muster.h>

static bool says(const MusterCallError *error, MusterReason reason, const char *words) {
    return error && error->reason == reason && strstr(error->message, words);
}

static int threads(void) {
    int count = -2;
    DIR *tasks = opendir("/proc/self/task");
    while (readdir(tasks)) count++;
    closedir(tasks);
    return count;
}

static void a_stale_handle_is_an_error(const MusterConfig *config) {
    MusterClient client, zeroed = {0};
    const MusterClientEvent *event = (const MusterClientEvent *)&zeroed;
    assert(!muster_open(&client, config));
    MusterClient copy = client;
    assert(says(muster_close(&copy), MUSTER_REASON_INVALID_REQUEST, "closed"));
    assert(!muster_close(&client));
    MusterClient *stale[] = {&client, &copy, &zeroed, NULL};
    for (int i = 0; i < 4; i++) {
        assert(says(muster_poll(stale[i], 0, &event), MUSTER_REASON_INVALID_REQUEST, "closed") && !event);
        assert(says(muster_connect(stale[i], NULL, NULL), MUSTER_REASON_INVALID_REQUEST, "closed"));
        assert(says(muster_close(stale[i]), MUSTER_REASON_INVALID_REQUEST, "closed"));
    }
}

static void a_bad_set_up_is_named(const MusterConfig *config) {
    MusterClient client;
    const char *url = "localhost:7400";
    assert(says(muster_open(&client, NULL), MUSTER_REASON_INVALID_REQUEST, "no gateway"));
    assert(says(muster_connect(&client, NULL, NULL), MUSTER_REASON_INVALID_REQUEST, "close it"));
    assert(!muster_close(&client));
    MusterConfig schemeless = {.gateways = &url, .gateways_count = 1};
    assert(says(muster_open(&client, &schemeless), MUSTER_REASON_INVALID_REQUEST, "not a URL"));
    assert(!muster_close(&client));
    assert(says(muster_open_struct(&client, config, 1), MUSTER_REASON_INVALID_REQUEST, "different releases"));
    assert(!muster_close(&client));
}

static void a_bad_call_is_named(const MusterConfig *config) {
    MusterClient client;
    const MusterClientEvent *event;
    uint64_t call;
    assert(!muster_open(&client, config));
    assert(says(muster_join_party(&client, &(MusterJoinPartyRequest){"\xff"}, NULL), MUSTER_REASON_INVALID_REQUEST, "code: a string is not UTF-8"));
    assert(says(muster_find_match(&client, &(MusterFindMatchRequest){.modes_count = 1}, NULL), MUSTER_REASON_INVALID_REQUEST, "modes: a null pointer"));
    assert(says(muster_start_encoded(&client, "/no.such/Method", (MusterBytes){0}, NULL), MUSTER_REASON_INVALID_REQUEST, "no such method"));
    assert(says(muster_send_input(&client, NULL, NULL), MUSTER_REASON_NOT_FOUND, "no match"));
    assert(says(muster_wait(&client, 99, 1000, &event), MUSTER_REASON_INVALID_REQUEST, "no such call"));
    assert(!muster_find_match(&client, NULL, &call) && !muster_wait(&client, call, 0, &event));
    assert(says(event->answer->error, MUSTER_REASON_SESSION_UNKNOWN, "connect first"));
    assert(!muster_find_match_response(&client, event->answer));
    for (int i = 0; i < 64; i++) assert(!muster_get_profile(&client, NULL));
    assert(says(muster_get_profile(&client, NULL), MUSTER_REASON_LIMIT_EXCEEDED, "64 calls"));
    assert(!muster_close(&client));
}

static void closing_joins_the_thread(const MusterConfig *config) {
    MusterClient client;
    assert(!muster_open(&client, config) && !muster_connect(&client, NULL, NULL));
    assert(threads() > 1);
    assert(!muster_close(&client));
    /* The kernel may list a joined thread for a moment longer. */
    for (int i = 0; i < 1000 && threads() > 1; i++) {}
    assert(threads() == 1);
}

int main(int count, const char **arguments) {
    MusterConfig config = {.gateways = arguments + 1, .gateways_count = (size_t)count - 1};
    a_stale_handle_is_an_error(&config);
    a_bad_set_up_is_named(&config);
    a_bad_call_is_named(&config);
    closing_joins_the_thread(&config);
    return 0;
}
