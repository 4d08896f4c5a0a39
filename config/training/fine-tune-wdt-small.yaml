# Fine-tunes the shipped wdt-small on your own recordings. The run ends by saying which file to use.
model: wdt-small
start_from: wdt-small
out: runs/my-wdt-small

# Each recording is a folder with a video, a bag or images, and a groundtruth.txt.
data:
  sets:
    - path: recordings/train
  absent: 0.15  # crops without the target keep the score, and so the lost state, honest
validation:
  sets:
    - path: recordings/val
  absent: 0.15
  clips: 256

batch: 16
steps: 1000
warm_up: 50
save_every: 100
lr: 1.0e-4
lr_scales: {encoder.frame_stem: 0}  # a few recordings would only narrow its general features
freeze_statistics: true             # and skew every BatchNorm
clip_norm: 1.0
