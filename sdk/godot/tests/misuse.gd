extends Node
## What a game may do wrong gives an error. The one argument is a closed port's URL.

const INVALID := Muster.Reason.INVALID_REQUEST


func _refused(error: Muster.CallError, reason: Muster.Reason, words: String) -> void:
	if not error or error.reason != reason or words not in error.message:
		push_error("no error says: ", words, "; it is: ", error.message if error else "none")


func _ready() -> void:
	var client := MusterClient.new()
	_refused((await client.get_profile()).error, INVALID, "scene tree")
	add_child(client)
	client.gateways = ["localhost:7400"]
	_refused((await client.get_profile()).error, INVALID, "not a URL")
	client.gateways = OS.get_cmdline_user_args()
	_refused(
		(await client.find_match({mode = "duel"})).error, INVALID, "mode: there is no such key"
	)
	_refused((await client.find_match({modes = "duel"})).error, INVALID, "modes: expected an Array")
	_refused((await client.find_match({max_window = -1})).error, INVALID, "max_window")
	_refused(client.send_input({payload = "text"}).error, INVALID, "payload")
	_refused(client.send_input().error, Muster.Reason.NOT_FOUND, "no match")
	var typed: Array[String] = ["duel"]
	var search := await client.find_match({modes = typed})
	_refused(search.error, Muster.Reason.SESSION_UNKNOWN, "connect first")
	client.close.call_deferred()
	_refused((await client.get_profile()).error, INVALID, "closed")
	get_tree().quit()
