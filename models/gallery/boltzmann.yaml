# After Dragulescu and Yakovenko, "Statistical mechanics of money" (2000), on a grid as in Mesa.
name: boltzmann
description: Boltzmann wealth. Agents wander and give coins away, and a few grow rich.
params: {n: 100, width: 10, height: 10}
components:
  Position: {x: i32, y: i32}
  Wallet: {coins: {type: i32, default: 1}}
grid: {x: position.x, y: position.y, width: width, height: height}
spawn:
  - {count: n, with: Wallet, do: move to random_cell()}
processors:
  - name: trade
    order: random
    do: |
      move to random_cell(within 1)
      if wallet.coins > 0 {
        let other = pick(Wallet within 0)
        if other != none { wallet.coins -= 1; other.wallet.coins += 1 }
      }
metrics: {gini: gini(wallet.coins)}
view: {colour: wallet.coins, palette: ["#9db4d0", "#e09b00", "#d6455d"]}
