# The gallery's models as they would be written if agents could only act at once. Each entry replaces
# components and processors of the same name. A processor may become a list of them.
boltzmann:
  components: {Wallet: {coins: {type: i32, default: 1}, heir: entity}}
  processors:
    trade:
      - move to random_cell(within 1)
      - "wallet.heir = wallet.coins > 0 ? pick(Wallet within 0) : none"
      - wallet.coins += count(Wallet by wallet.heir for self) - int(wallet.heir != none)
virus:
  processors:
    infect:
      - if health.state == 0 and any(health.state == 1 and chance(spread) via Contact) then health.state = 1
      - "if health.state == 1 and chance(check) and chance(recovery) then health.state = chance(resistance) ? 2 : 0"
segregation: # of those who claim one cell, one gets it
  components: {Person: {kind: u8, happy: bool, claim: i32, lot: f64}}
  processors:
    relocate:
      - "let c = random_cell(); person.claim = person.happy ? -1 : c.x + width * c.y; person.lot = random()"
      - if person.claim >= 0 and argmin(person.lot by person.claim) == self then move to (person.claim % width, person.claim // width)
predators:
  components: {Animal: {energy: f64, prey: entity}}
  processors:
    graze:
      - if Sheep then move to best_cell(bare == 0 where distance > 0 and not any(Wolf within 0) within 1)
      - "if Sheep then animal.energy += (here.bare == 0 ? sheep_gain : 0) - 1"
      - if bare == 0 and any(Sheep within 0) then bare = regrowth + 1
    hunt:
      - if Wolf then move to random_cell(any(Sheep within 0) within 1 else random_cell(within 1))
      - |
        if Wolf {
          animal.prey = pick(Sheep within 0)
          animal.energy += (animal.prey != none ? wolf_gain : 0) - 1
          despawn animal.prey
        }
        if animal.energy < 0 then despawn else if chance(Sheep ? sheep_births : wolf_births) {
          animal.energy /= 2
          if Sheep then spawn Sheep, Animal(energy = animal.energy), Position(x = position.x, y = position.y)
          if Wolf then spawn Wolf, Animal(energy = animal.energy), Position(x = position.x, y = position.y)
        }
flocking:
  processors:
    fly:
      - |
        heading.x += mean((distance < separation ? cohere - separate : cohere) * dx + match * heading.x within vision else 0)
        heading.y += mean((distance < separation ? cohere - separate : cohere) * dy + match * heading.y within vision else 0)
        let length = hypot(heading.x, heading.y)
        heading.x /= length; heading.y /= length
        move by (heading.x * speed, heading.y * speed)
epstein:
  components: {Cop: {suspect: entity}, Position: {x: i32, y: i32, claim: i32, lot: f64}}
  processors:
    act:
      - |
        if citizen.term > 0 then citizen.term -= 1 else {
          let odds = count(Cop within vision) / (1 + count(citizen.state == 1 within vision))
          let risk = citizen.caution * (1 - exp(-k * (odds % 2 == 0.5 ? floor(odds) : round(odds))))
          citizen.state = int(citizen.hardship * (1 - legitimacy) - risk > threshold)
        }
      - cop.suspect = pick(citizen.state == 1 within cop_vision)
      - |
        let c = random_cell(within (Cop ? cop_vision : vision))
        position.claim = c == none or entity_id.citizen.term > 0 ? -1 : c.x + width * c.y
        position.lot = random()
      - if position.claim >= 0 and argmin(position.lot by position.claim) == self then move to (position.claim % width, position.claim // width)
      - if any(Cop by cop.suspect for self) { citizen.state = 2; citizen.term = random_int(0, longest_term) }
sugarscape:
  components: {Deals: {count: i32, log_prices: f64, partner: entity, sugar: f64, spice: f64}}
  processors:
    trade: # each buys one lot of sugar from the neighbour who values it least
      - |
        deals.partner = argmin(stock.spice / need.spice / (stock.sugar / need.sugar) within need.vision)
        let theirs = deals.partner.stock.spice / deals.partner.need.spice / (deals.partner.stock.sugar / deals.partner.need.sugar)
        let mine = stock.spice / need.spice / (stock.sugar / need.sugar)
        let price = sqrt(mine * theirs)
        deals.count = int(mine > theirs)
        deals.log_prices = mine > theirs ? log(price) : 0
        deals.sugar = deals.count * max(1, int(1 / price)); deals.spice = deals.count * max(1, int(price))
      - |
        stock.sugar += deals.sugar - sum(deals.sugar by deals.partner for self)
        stock.spice -= deals.spice - sum(deals.spice by deals.partner for self)
    forage:
      - |
        let a = need.sugar / (need.sugar + need.spice)
        move to best_cell((self.stock.sugar + sugar) ** a * (self.stock.spice + spice) ** (1 - a),
                          -hypot(dx, dy) where empty and distance > 0 within need.vision)
      - |
        stock.sugar += here.sugar - need.sugar; stock.spice += here.spice - need.spice
        deals.count = 0; deals.log_prices = 0
      - if any(Stock within 0) { sugar = 0; spice = 0 }
      - {order: random, do: if stock.sugar <= 0 or stock.spice <= 0 then despawn}
