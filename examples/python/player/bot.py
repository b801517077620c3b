"""Stands in for the person: runs at the enemy's base, and bolts whoever it passes."""

from muster.arena.v1.arena_pb2 import SKILL_BOLT, SKILL_MEND, WEAPON_SWORD, Cast, Command, World

from player.arena import BOLT, FULL_HEALTH, LONGEST_STEP, WEAPONS, between, length, shorten


def choose(world: World, seat: int) -> Command | None:
    me = world.heroes[seat]
    if me.health == 0:
        return None
    if me.weapon != WEAPON_SWORD:
        return Command(draw=WEAPON_SWORD)
    if me.health < FULL_HEALTH and me.mend_cooldown == 0:
        return Command(cast=Cast(skill=SKILL_MEND, target=seat))
    for target, hero in enumerate(world.heroes):
        in_range = length(between(me.position, hero.position)) <= BOLT.range
        if hero.team != me.team and hero.health > 0 and in_range and me.bolt_cooldown == 0:
            return Command(cast=Cast(skill=SKILL_BOLT, target=target))

    enemy = (me.team + 1) % len(world.bases)
    way = between(me.position, world.bases[enemy].position)
    if length(way) > WEAPONS[WEAPON_SWORD].range:
        # Steps that are not confirmed yet will cost stamina too, and could overshoot.
        return Command(step=shorten(way, min(LONGEST_STEP, me.stamina, length(way)) // 4))
    return Command(attack_base=enemy) if me.cooldown == 0 else None
