extends Node
## A whole player of a tiny `passthrough` game, in which everyone takes 60 steps.
##
## Its arguments are GATEWAY_URL MODE [lead | PARTY_CODE | room=ROOM_CODE].

const GOAL := 60
const MOST_UNCONFIRMED := 8

var _client := MusterClient.new()
var _step := PackedByteArray([0x00, 0xff])
var _mode: String
var _party: String
var _seat := 0
var _steps: Array[int] = []
var _has_searched := false
var _is_under_way := false
var _has_reported := false


func _ready() -> void:
	var arguments := OS.get_cmdline_user_args()
	_client.gateways = [arguments[0]]
	_mode = arguments[1]
	_party = arguments[2] if arguments.size() > 2 else ""
	add_child(_client)
	_client.admitted.connect(_on_admitted)
	_client.party.connect(_on_party)
	_client.match_found.connect(_on_match_found)
	_client.reset.connect(_on_reset)
	_client.confirmed.connect(_on_confirmed)
	_client.host.connect(_on_host)
	_client.message.connect(func(event): prints("message", event.from_seat, event.payload.size()))
	_client.replay.connect(func(event: Muster.Replay): prints("replay", event.inputs.size()))
	_client.reconnecting.connect(func(_event): print("reconnecting"))
	_client.match_ended.connect(_on_match_ended)
	_client.session_ended.connect(func(event: Muster.SessionEnded): _check(event.error))
	var secret := Crypto.new().generate_random_bytes(16).hex_encode()
	var login := await _client.login({guest = {device_secret = secret}})
	_check(login.error)
	prints("player", login.player_id)
	_check((await _client.connect_session()).error)


func _check(error: Muster.CallError) -> void:
	if error:
		prints("refused", error.reason, error.message)
		get_tree().quit(1)


func _search() -> void:
	if not _has_searched:
		_has_searched = true
		var request := {modes = [_mode], properties = {language = "Gödot"}}
		_check((await _client.find_match(request)).error)


func _on_admitted(_event: Muster.Admitted) -> void:
	if _party == "lead":
		_check((await _client.create_party()).error)
		prints("code", (await _client.share_code()).code)
	elif _party.begins_with("room="):
		_check((await _client.join_room({code = _party.trim_prefix("room=")})).error)
		_check((await _client.set_ready({ready = true})).error)
	elif _party:
		_check((await _client.join_party({code = _party})).error)
	else:
		_search()


func _on_party(state: Muster.PartyState) -> void:
	if _party == "lead" and state.members.size() == 2:
		_search()


func _on_match_found(event: Muster.MatchFound) -> void:
	var languages := event.match.seats.map(
		func(seat): return seat.ticket_properties.client.get("language", "")
	)
	prints("found", event.match.id, " ".join(languages))
	_check(_client.report_loaded().error)


func _on_host(event: Muster.Host) -> void:
	prints("host", event.seat)
	_check(_client.send_message({payload = _step, to_seat = event.seat}).error)


func _on_reset(event: Muster.Reset) -> void:
	_seat = event.seat
	_has_reported = false
	_steps.resize(event.snapshot.seat_teams.size())
	_steps.fill(0)
	for slot in event.snapshot.history.slots:
		_apply(slot)


func _apply(slot: Muster.JudgedSlot) -> void:
	for event in slot.events:
		if event.input and event.input.payload == _step:
			_steps[event.seat] += 1


func _on_confirmed(event: Muster.Confirmed) -> void:
	_apply(event.slot)
	if event.slot.phase != Muster.Phase.PLAYING:
		return
	if _client.list_unconfirmed().inputs.size() < mini(MOST_UNCONFIRMED, GOAL - _steps[_seat]):
		_check(_client.send_input({payload = _step}).error)
	if _steps[_seat] >= 10 and not _is_under_way:
		_is_under_way = true
		prints("playing", _client.get_connection().server)
	if _steps.min() >= GOAL and not _has_reported:
		_has_reported = true
		_check(_client.report_result({ranks = [1, 2]}).error)
		var ahead := roundi(_client.get_clock().match_slots - event.slot.slot)
		prints("steps", " ".join(_steps))
		prints("transport", _client.get_connection().transport, "ahead", ahead)


func _on_match_ended(event: Muster.MatchEnded) -> void:
	var ratings := (await _client.get_profile()).ratings
	var rating: Muster.PoolRating = ratings.get("default", Muster.PoolRating.new())
	var ranks := " ".join(event.result.ranks)
	prints("ended", event.result.ending, ranks, "rating", roundi(rating.rating))
	_check((await _client.set_display_name({name = "Gödot"})).error)
	for entry in (await _client.get_leaderboard()).leaderboard.entries:
		prints("listed", entry.position, entry.rank.points, entry.display_name)
	_check((await _client.leave()).error)
	get_tree().quit()
