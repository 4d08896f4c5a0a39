# WDT-HiViT (section 4.1). The paper used 8 GPUs; fewer accumulate gradients to the same batch.
model: wdt-hivit
start_from: mae_hivit_base_1600ep.pth  # HiViT-B, as AQATrack starts
out: runs/wdt-hivit

data:
  sets:
    - path: data/LaSOT  # with its training_set.txt
    - path: data/GOT-10k
    - path: data/COCO
    - path: data/TrackingNet
  centre_jitter: 4.5
  scale_jitter: 0.5
  flip: crop
  max_gap: 400

# An epoch is 60,000 pairs.
batch: 4
total_batch: 32
steps: 281250    # 150 epochs
drop_at: 225000  # 120
lr: 2.0e-4
lr_scales: {encoder: 0.1}
weight_decay: 1.0e-4
precision: fp32

wave_losses: true
positive_weight: 1.0
contrast_weight: 0.5
