  - updateZoneCenter: {x: 0.5, y: 0.5, z: 0.5}
    updateZoneSize: {x: 1, y: 1, z: 1}
    rotation: 0
    passIndex: {{pass}}
    needSwap: {{swap}}
