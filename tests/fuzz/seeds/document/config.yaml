---
device: cuda:0
device_memory: 1.5GB
buffers: "3"
scratch: tmp
precision: tf32
