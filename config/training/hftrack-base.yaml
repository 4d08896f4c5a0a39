# HFTrack (section 4.1) on VisEvent. The paper used 4 GPUs; fewer accumulate gradients to the same batch.
# For COESOT: --set 'data.sets=[{path: data/COESOT}]' --set out=runs/hftrack-base-coesot
model: hftrack-base
start_from: ostrack-256.safetensors  # from `hftrack import-ostrack`
out: runs/hftrack-base

data:
  sets:
    - path: data/VisEvent  # for the paper's videos, add `names:` with the published training list
  centre_jitter: 3
  scale_jitter: 0.25

# An epoch is 60,000 search frames, and a step has 32 x 4.
frames: 4
batch: 8
total_batch: 32
steps: 16406    # 35 epochs
drop_at: 13125  # 28 epochs
lr: 4.0e-4
lr_scales: {encoder.event_embedding: 1, encoder: 0, head: 0}
weight_decay: 1.0e-4
precision: fp32
