# After Epstein and Axtell, "Growing Artificial Societies" (1996), chapter 4, with Mesa's rules.
name: sugarscape
description: Sugarscape with traders. Foragers gather sugar and spice, and barter until prices agree.
params: {n: 200, side: 50}
components:
  Position: {x: i32, y: i32}
  Stock: {sugar: f64, spice: f64}
  Need: {sugar: f64, spice: f64, vision: i32}
  Deals: {count: i32, log_prices: f64}
grid: {x: position.x, y: position.y, width: side, height: side, neighbours: von_neumann}
layers:
  most_sugar: {type: u8, fill: "max(0, 4 - floor(10 * min(hypot(cell.x / side - 0.3, cell.y / side - 0.7), hypot(cell.x / side - 0.7, cell.y / side - 0.3))))"}
  most_spice: {type: u8, fill: "cell_at(side - 1 - cell.x, cell.y).most_sugar"}
  sugar: {type: u8, fill: most_sugar}
  spice: {type: u8, fill: most_spice}
spawn:
  - count: n
    with: Deals
    do: |
      move to random_cell()
      stock.sugar = random_int(25, 50); stock.spice = random_int(25, 50)
      need.sugar = random_int(1, 5); need.spice = random_int(1, 5); need.vision = random_int(1, 5)
processors:
  - {name: grow, do: "sugar = min(sugar + 1, most_sugar); spice = min(spice + 1, most_spice)"}
  - name: forage
    order: random
    do: |
      let a = need.sugar / (need.sugar + need.spice)
      move to best_cell((self.stock.sugar + sugar) ** a * (self.stock.spice + spice) ** (1 - a),
                        -hypot(dx, dy) where empty and distance > 0 within need.vision)
      stock.sugar += here.sugar - need.sugar; here.sugar = 0
      stock.spice += here.spice - need.spice; here.spice = 0
      deals.count = 0; deals.log_prices = 0
      if stock.sugar <= 0 or stock.spice <= 0 then despawn
  - name: trade
    order: random
    do: |
      for other in each(Stock and distance > 0 within need.vision) {
        let a = need.sugar / (need.sugar + need.spice)
        let b = other.need.sugar / (other.need.sugar + other.need.spice)
        while true {
          let mine = stock.spice / need.spice / (stock.sugar / need.sugar) # sugar's worth in spice
          let theirs = other.stock.spice / other.need.spice / (other.stock.sugar / other.need.sugar)
          let price = sqrt(mine * theirs)
          let way = sign(mine - theirs) # 1 buys sugar, and -1 sells it
          let bought = way * max(1, int(1 / price)); let paid = way * max(1, int(price))
          let su = stock.sugar + bought; let sp = stock.spice - paid
          let their_su = other.stock.sugar - bought; let their_sp = other.stock.spice + paid
          if not (min(su, sp, their_su, their_sp) > 0
                  and way * (sp / need.spice / (su / need.sugar)
                             - their_sp / other.need.spice / (their_su / other.need.sugar)) > 0
                  and su ** a * sp ** (1 - a) > stock.sugar ** a * stock.spice ** (1 - a)
                  and their_su ** b * their_sp ** (1 - b) > other.stock.sugar ** b * other.stock.spice ** (1 - b)) then break
          stock.sugar = su; stock.spice = sp; other.stock.sugar = their_su; other.stock.spice = their_sp
          deals.count += 1; deals.log_prices += log(price)
        }
      }
metrics:
  traders: count(Stock)
  volume: sum(deals.count)
  price: exp(sum(deals.log_prices) / sum(deals.count))
view: {colour: need.vision, palette: ["#6aa5ff", "#43203a"], ground: sugar, ground_palette: ["#fffefb", "#f2b63c"]}
