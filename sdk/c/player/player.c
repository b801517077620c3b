/* A whole player of a tiny `passthrough` game, in which everyone takes 60 steps. It is C and C++.
 *
 * Usage: player GATEWAY_URL MODE [lead | PARTY_CODE | room=ROOM_CODE] */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <muster.h>

enum { GOAL = 60, MOST_UNCONFIRMED = 8, MAX_SEATS = 16 };
static const uint8_t STEP[] = {0x00, 0xff};
#define ZEROED(type, name) type name; memset(&name, 0, sizeof name)

typedef struct Player {
    MusterClient client;
    const char *mode, *party;
    uint32_t seat;
    size_t seats, steps[MAX_SEATS];
    bool has_searched, is_under_way, has_reported, is_done;
} Player;

static void check(Player *player, const MusterCallError *error) {
    if (!error) return;
    printf("refused %d %s\n", (int)error->reason, error->message);
    muster_close(&player->client);
    exit(1);
}

static void search(Player *player) {
    MusterFindMatchRequestPropertiesEntry language = {"language", "Ç"};
    ZEROED(MusterFindMatchRequest, request);
    request.modes = &player->mode;
    request.modes_count = 1;
    request.properties = &language;
    request.properties_count = 1;
    if (!player->has_searched) check(player, muster_find_match(&player->client, &request, NULL));
    player->has_searched = true;
}

static void join_room(Player *player, const char *code) {
    MusterSetReadyRequest ready = {true};
    ZEROED(MusterJoinRoomRequest, request);
    request.code = code;
    check(player, muster_join_room(&player->client, &request, NULL));
    check(player, muster_set_ready(&player->client, &ready, NULL));
}

static void greet(Player *player, uint32_t host) {
    MusterSendMessageRequest message = {{STEP, 2}, &host, NULL, false, false};
    printf("host %u\n", host);
    check(player, muster_send_message(&player->client, &message));
}

static void apply(Player *player, const MusterJudgedSlot *slot) {
    for (size_t i = 0; i < slot->events_count; i++) {
        const MusterGameInput *input = slot->events[i].input;
        if (input && input->payload.size == 2 && memcmp(input->payload.data, STEP, 2) == 0)
            player->steps[slot->events[i].seat % MAX_SEATS]++;
    }
}

static void reset(Player *player, const MusterReset *event) {
    const MusterHistory *history = event->snapshot->history;
    player->seat = event->seat % MAX_SEATS;
    player->seats = event->snapshot->seat_teams_count % MAX_SEATS;
    player->has_reported = false;
    memset(player->steps, 0, sizeof player->steps);
    for (size_t i = 0; i < history->slots_count; i++) apply(player, &history->slots[i]);
}

static void report(Player *player, const MusterJudgedSlot *slot) {
    static const uint32_t ranks[] = {1, 2};
    MusterReportResultRequest result = {ranks, 2};
    const MusterGetClockResponse *clock;
    const MusterGetConnectionResponse *connection;
    player->has_reported = true;
    check(player, muster_report_result(&player->client, &result));
    printf("steps");
    for (size_t seat = 0; seat < player->seats; seat++) printf(" %zu", player->steps[seat]);
    check(player, muster_get_connection(&player->client, &connection));
    printf("\ntransport %d", (int)connection->transport);
    check(player, muster_get_clock(&player->client, &clock));
    printf(" ahead %.0f\n", (clock->match_slots ? *clock->match_slots : 0) - slot->slot);
}

static void act(Player *player, const MusterJudgedSlot *slot) {
    MusterSendInputRequest step = {{STEP, 2}, false};
    const MusterListUnconfirmedResponse *unconfirmed;
    const MusterGetConnectionResponse *connection;
    bool is_over = true;
    check(player, muster_list_unconfirmed(&player->client, &unconfirmed));
    if (unconfirmed->inputs_count < MOST_UNCONFIRMED && player->steps[player->seat] + unconfirmed->inputs_count < GOAL)
        check(player, muster_send_input(&player->client, &step, NULL));
    if (player->steps[player->seat] >= 10 && !player->is_under_way) {
        player->is_under_way = true;
        check(player, muster_get_connection(&player->client, &connection));
        printf("playing %s\n", connection->server);
    }
    for (size_t seat = 0; seat < player->seats; seat++) is_over &= player->steps[seat] >= GOAL;
    if (is_over && !player->has_reported) report(player, slot);
}

static void load(Player *player, const MusterMatch *match) {
    printf("found %s", match->id);
    for (size_t seat = 0; seat < match->seats_count; seat++) {
        const MusterProperties *properties = match->seats[seat].ticket_properties;
        printf(" %s", properties && properties->client_count ? properties->client[0].value : "");
    }
    printf("\n");
    check(player, muster_report_loaded(&player->client));
}

static void finish(Player *player, const MusterMatchResult *result) {
    const MusterClientEvent *event;
    uint64_t call;
    printf("ended %d", (int)result->ending);
    for (size_t team = 0; team < result->ranks_count; team++) printf(" %u", result->ranks[team]);
    check(player, muster_get_profile(&player->client, &call));
    do check(player, muster_wait(&player->client, call, 1000, &event)); while (!event);
    check(player, event->answer->error);
    const MusterGetProfileResponse *profile = muster_get_profile_response(&player->client, event->answer);
    printf(" rating %.0f\n", profile->ratings_count ? profile->ratings[0].value->rating : 0);
    MusterSetDisplayNameRequest name = {"Ç"};
    check(player, muster_set_display_name(&player->client, &name, NULL));
    check(player, muster_get_leaderboard(&player->client, NULL, NULL));
}

static void list(Player *player, const MusterLeaderboard *board) {
    for (size_t i = 0; i < board->entries_count; i++) {
        const MusterLeaderboardEntry *entry = &board->entries[i];
        printf("listed %u %u %s\n", (unsigned)entry->position, entry->rank->points, entry->display_name);
    }
    check(player, muster_leave(&player->client, NULL));
}

static void handle(Player *player, const MusterClientEvent *event) {
    MusterClient *client = &player->client;
    const MusterLoginResponse *login = muster_login_response(client, event->answer);
    const MusterShareCodeResponse *code = muster_share_code_response(client, event->answer);
    const MusterGetLeaderboardResponse *page = muster_get_leaderboard_response(client, event->answer);
    MusterJoinPartyRequest join = {player->party};
    bool leads = strcmp(player->party, "lead") == 0;
    if (event->answer) check(player, event->answer->error);
    if (login) printf("player %s\n", login->player_id);
    if (code) printf("code %s\n", code->code);
    if (page) list(player, page->leaderboard);
    if (muster_leave_response(client, event->answer)) player->is_done = true;
    if (event->admitted && leads) {
        check(player, muster_create_party(client, NULL));
        check(player, muster_share_code(client, NULL));
    } else if (event->admitted && strncmp(player->party, "room=", 5) == 0) {
        join_room(player, player->party + 5);
    } else if (event->admitted && *player->party) {
        check(player, muster_join_party(client, &join, NULL));
    } else if (event->admitted || (leads && event->party && event->party->members_count == 2)) {
        search(player);
    } else if (event->match_found) {
        load(player, event->match_found->match);
    } else if (event->reset) {
        reset(player, event->reset);
    } else if (event->confirmed) {
        apply(player, event->confirmed->slot);
        if (event->confirmed->slot->phase == MUSTER_PHASE_PLAYING) act(player, event->confirmed->slot);
    } else if (event->host) {
        greet(player, event->host->seat);
    } else if (event->message) {
        printf("message %u %zu\n", event->message->from_seat, event->message->payload.size);
    } else if (event->replay) {
        printf("replay %zu\n", event->replay->inputs_count);
    } else if (event->reconnecting) {
        printf("reconnecting\n");
    } else if (event->match_ended) {
        finish(player, event->match_ended->result);
    } else if (event->session_ended) {
        check(player, event->session_ended->error);
    }
}

/* A real game draws the secret once, and keeps it. */
static void draw_secret(char secret[33]) {
    FILE *source = fopen("/dev/urandom", "rb");
    if (!source) exit(2);
    for (int i = 0; i < 16; i++) snprintf(secret + 2 * i, 3, "%02x", fgetc(source) & 0xff);
    fclose(source);
}

int main(int count, char **arguments) {
    if (count < 3) return 2;
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    const char *gateway = arguments[1];
    char secret[33];
    MusterGuestCredentials guest = {secret};
    MusterLoginRequest login = {&guest, NULL, NULL};
    ZEROED(Player, player);
    ZEROED(MusterConfig, config);
    player.mode = arguments[2];
    player.party = count > 3 ? arguments[3] : "";
    config.gateways = &gateway;
    config.gateways_count = 1;
    draw_secret(secret);

    check(&player, muster_open(&player.client, &config));
    check(&player, muster_login(&player.client, &login, NULL));
    check(&player, muster_connect(&player.client, NULL, NULL));
    while (!player.is_done) {
        const MusterClientEvent *event;
        check(&player, muster_poll(&player.client, 100, &event));
        if (event) handle(&player, event);
    }
    return muster_close(&player.client) != NULL;
}
