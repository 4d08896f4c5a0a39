# Fine-tunes the shipped hftrack-small on your own recordings. The run ends by saying which file to use.
model: hftrack-small
start_from: hftrack-small
out: runs/my-hftrack-small

# Each recording is a folder with a bag or an aedat4 file, and a groundtruth.txt.
data:
  sets:
    - path: recordings/train
  absent: 0.15  # crops without the target keep the score, and so the lost state, honest
  degraded: 0.3  # dark, blown-out and smeared frames keep the model reading its events
validation:
  sets:
    - path: recordings/val
  absent: 0.15
  degraded: 0.3
  clips: 256

frames: 2
batch: 8
steps: 1000
warm_up: 50
save_every: 100
lr: 1.0e-4
lr_scales: {encoder.frame_stem: 0}  # a few recordings would only narrow its general features
freeze_statistics: true             # and skew every BatchNorm
clip_norm: 1.0
frames_alone_weight: 0.5  # keeps the model working when events fail
