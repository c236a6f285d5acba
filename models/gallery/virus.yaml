# After Stonedahl and Wilensky, NetLogo's "Virus on a Network" (2008), on a random graph as in Mesa.
name: virus
description: A virus spreads along a network's links, and those who recover may resist it.
params: {n: 10, degree: 3.0, outbreak: 1, spread: 0.4, check: 0.4, recovery: 0.3, resistance: 0.5}
components:
  Health: {state: u8} # 0 susceptible, 1 infected, 2 resistant
networks:
  Contact: {}
spawn:
  - {count: n, do: health.state = int(index < outbreak)}
  - {network: Contact, among: Health, random: {chance: degree / n}}
processors:
  - name: infect
    order: random
    where: health.state == 1
    do: |
      for other in each(health.state == 0 via Contact) {
        if chance(spread) then other.health.state = 1
      }
      if chance(check) and chance(recovery) then health.state = chance(resistance) ? 2 : 0
metrics:
  susceptible: count(health.state == 0)
  infected: count(health.state == 1)
  resistant: count(health.state == 2)
view: {colour: health.state, palette: {susceptible: "#2f6fdd", infected: "#d6455d", resistant: "#8f948c"}}
