extends Node
## Passes calls and events between the generated `MusterClient` and the extension.

## URLs such as "http://127.0.0.1:7400". The next is used whenever one is unavailable.
@export var gateways := PackedStringArray(["http://127.0.0.1:7400"])
## The game's own build number.
@export var build := 0
## By default, play uses datagrams whenever they pass.
@export var transport := Muster.Transport.UNSPECIFIED
## Certificates in PEM, to trust beside the system's.
@export_multiline var trusted_certificates := ""
## The accounts that this client creates are test accounts, which an operator can purge.
@export var test := false

var _core: MusterCore
var _calls := {}


class Call:
	signal answered(response: Dictionary)


func _init() -> void:
	# A paused game must still hear that its match has ended.
	process_mode = Node.PROCESS_MODE_ALWAYS


func _notification(what: int) -> void:
	if what == NOTIFICATION_READY:
		set_process(true)
	elif what == NOTIFICATION_PROCESS:
		_poll()


func _poll() -> void:
	while _core:
		var event := _core.poll()
		if event.is_empty() or event.has("error"):
			return
		if event.has("call"):
			var answered: Call = _calls[event.call]
			_calls.erase(event.call)
			answered.answered.emit(event.response)
		else:
			_emit(event.keys()[0], event.values()[0])


## Drops the connections and joins the client's thread, as freeing the node does. Calls under way
## fail. A later call starts afresh, with the properties as they are then.
func close() -> void:
	var unanswered := _calls.values()
	_core = null
	_calls = {}
	for each: Call in unanswered:
		each.answered.emit(_failure("the client is closed"))


func _failure(message: String) -> Dictionary:
	return {"error": {"reason": Muster.Reason.INVALID_REQUEST, "message": message}}


func _emit(_kind: String, _fields: Dictionary) -> void:
	pass


func _open() -> Dictionary:
	if _core:
		return {}
	var core := MusterCore.new()
	var config := {
		"gateways": gateways,
		"build": build,
		"transport": transport,
		"trusted_certificates": trusted_certificates,
		"test": test,
	}
	var failure := core.open(config)
	_core = core if failure.is_empty() else null
	return failure


func _local(method: String, request: Dictionary) -> Dictionary:
	var failure := _open()
	return failure if failure else _core.local_call(method, request)


func _start(method: String, request: Dictionary) -> Dictionary:
	if not get_parent():
		return _failure("add the client to the scene tree first")
	var failure := _open()
	var started := failure if failure else _core.start_call(method, request)
	if started.has("error"):
		return started
	_calls[started.call] = Call.new()
	return await _calls[started.call].answered
